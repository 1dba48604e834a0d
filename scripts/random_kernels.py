"""Seeded random kernels, whose results are fixed to the bit on the host and on every GPU.

Each takes `(const u64 *in, u64 *out, u32 *total)`, and runs as two blocks of 128 threads.
"""

import random

THREADS, BLOCKS, INPUTS = 128, 2, 8
INTEGERS = {"u32": 32, "u64": 64, "u16": 16, "u8": 8}
SIGNED = {"u32": "int", "u64": "i64", "u16": "short", "u8": "signed char"}
FLOATS = ("float", "double")
VARIABLES = {"u32": "abc", "u64": "lm", "u16": "h", "u8": "y", "float": "fg", "double": "d"}
OUTPUTS = sum(map(len, VARIABLES.values()))

HEADER = """#include "portable.h"
template <class To, class From> DEVICE To cast(From v) { To to; __builtin_memcpy(&to, &v, sizeof to); return to; }
// A NaN's bits differ between machines, and a conversion that does not fit is undefined.
template <class T> DEVICE T plain(T v) { return v != v ? T(1) : v; }
template <class T> DEVICE T within(T v, T low, T high) { return v > low && v < high ? v : T(3); }
CONSTANT const u32 table[8] = {2, 0x80000000, 5, 77777, 0xffffffff, 13, 0x7fffffff, 19};
CALLED u64 stir(u64 v, u32 by) { return by % 3 ? (v ^ v >> 15) * table[by & 7] : v / (by | 1); }
CALLED void poke(u32 *at, u32 v) { *at = *at * 3 + v; }
"""


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.loops = 0

    def constant(self, kind: str) -> str:
        if kind in FLOATS:
            value = self.rng.choice([0.5, 1.0, -2.0, 4.0, 1e-30, 3e17, self.rng.uniform(-99, 99)])
            return f"{kind}({value!r})"
        bits = self.rng.choice([2, 4, 6, 8, 16, 24, 32, 64])
        return f"{kind}({self.rng.choice([self.rng.getrandbits(bits), 2**bits - 1, 2 ** (bits - 1)])}ull)"

    def condition(self, depth: int) -> str:
        kind = self.rng.choice(list(VARIABLES))
        a, b = self.value(kind, depth - 1), self.value(kind, depth - 1)
        if kind in INTEGERS and self.rng.random() < 0.5:
            a, b = f"({SIGNED[kind]}){a}", f"({SIGNED[kind]}){b}"
        test = f"({a} {self.rng.choice(['<', '<=', '>', '>=', '==', '!='])} {b})"
        if depth > 0 and self.rng.random() < 0.3:
            return f"({test} {self.rng.choice(['&&', '||', '!='])} !{self.condition(depth - 1)})"
        return test

    def integer(self, kind: str) -> str:
        """A template, in which A, B and C are of this kind."""
        top, signed = INTEGERS[kind] - 1, f"({SIGNED[kind]})"
        wide = "u64" if kind == "u64" else "u32"
        other = self.rng.choice(list(INTEGERS))
        shift, real = self.rng.randint(1, top), self.rng.choice(FLOATS)
        return self.rng.choice(
            [
                *(f"{wide}(A) {op} B" for op in "+-*&|^"),
                f"{wide}(A) * B + C",
                "A + B + C",
                "(A & B) | (~A & C)",
                f"{wide}(A) << (B & {top})",
                f"A >> (B & {top})",
                f"{signed}A >> (B & {top})",
                f"({wide}(A) << {shift}) + B",
                f"A >> {shift} & {2 ** self.rng.randint(1, top) - 1}ull",
                f"{wide}(A) << {shift} | B >> {top + 1 - shift}",
                f"A {self.rng.choice('/%')} (B | 1)",
                f"{signed}A {self.rng.choice('/%')} {signed}((B | 2) & ~{kind}(1))",
                f"{signed}A {self.rng.choice('/%')} {self.rng.randint(2, 99)}",
                f"{signed}A < {signed}B ? A : B",
                "A > B ? A : B",
                "A > B ? A - B : B - A",
                f"{kind}(A + B) < A ? ~0ull : A + B",
                "u64(<u32>) * <u32> >> 32",
                "u64(i64(int(<u32>)) * int(<u32>)) + A",
                "(<u32> & 0xffffff) * (<u32> >> 8)",
                "ones(<u32>) + leading_zeros(<u32>)",
                f"<{other}>",
                f"({SIGNED[other]})<{other}>",
                "table[A & 7]",
                "mine[A % 12]",
                f"in[A % {INPUTS * THREADS}]",
                f"((const {other} *)in)[A % {INPUTS * THREADS}]",
                f"int(within<{real}>(<{real}>, -2e9, 2e9))",
                f"i64(within<{real}>(<{real}>, -9e18, 9e18))",
                f"u64(within<{real}>(<{real}>, 0, 1.8e19))",
                "cast<u32>(plain(<float>))",
                "to_half(plain(<float>))",
            ]
        )

    def floating(self, kind: str) -> str:
        suffix = "f" if kind == "float" else ""
        whole = self.rng.choice(list(INTEGERS))
        return self.rng.choice(
            [
                *(f"A {op} B" for op in "+-*/+-*"),
                "-A",
                f"MATH(fma{suffix})(A, B, C)",
                f"MATH(sqrt{suffix})(MATH(fabs{suffix})(A))",
                f"MATH({self.rng.choice(['floor', 'ceil', 'trunc', 'rint', 'fabs'])}{suffix})(A)",
                f"MATH(copysign{suffix})(A, plain(B))",
                f"MATH({self.rng.choice(['fmin', 'fmax'])}{suffix})(plain(A), {kind}(0.75))",
                f"<{whole}>",
                f"({SIGNED[whole]})<{whole}>",
                f"<{self.rng.choice(FLOATS)}>",
                "from_half(<u16>)",
                "cast<float>(<u32>)" if kind == "float" else "cast<double>(<u64>)",
            ]
        )

    def value(self, kind: str, depth: int) -> str:
        if depth <= 0 or self.rng.random() < 0.15:
            return self.rng.choice([*VARIABLES[kind], *VARIABLES[kind], self.constant(kind)])
        if self.rng.random() < 0.1:
            sides = [self.value(kind, depth - 1) for _ in range(2)]
            return f"({self.condition(depth - 1)} ? {sides[0]} : {sides[1]})"
        text = (self.floating(kind) if kind in FLOATS else self.integer(kind)).replace("MATH", "@")
        for other in VARIABLES:
            for _ in range(text.count(f"<{other}>") - text.count(f"<{other}>(")):
                at = next(n for n in range(len(text)) if self.is_hole(text, n, other))
                text = text[:at] + "{" + other + "}" + text[at + len(other) + 2 :]
        text = text.replace("A", "{A}").replace("B", "{B}").replace("C", "{C}")
        parts = {name: self.value(kind, depth - 1) for name in "ABC" if name in text}
        parts |= {o: self.value(o, depth - 1) for o in VARIABLES if "{" + o + "}" in text}
        return f"{kind}({text.replace('@', 'MATH').format(**parts)})"

    @staticmethod
    def is_hole(text: str, at: int, kind: str) -> bool:
        return text.startswith(f"<{kind}>", at) and not text.startswith(f"<{kind}>(", at)

    def block(self, depth: int, in_loop: bool) -> str:
        count = self.rng.randint(1, 2)
        return "{ " + " ".join(self.statement(depth - 1, in_loop) for _ in range(count)) + " }"

    def statement(self, depth: int, in_loop: bool) -> str:
        kind, word = self.rng.choice(list(VARIABLES)), self.value("u32", 1)
        match self.rng.randint(0 if depth > 0 else 4, 15):
            case 0 | 1:
                then, otherwise = self.block(depth, in_loop), self.block(depth, in_loop)
                return f"if ({self.condition(1)}) {then} else {otherwise}"
            case 2:
                self.loops += 1
                i = f"i{self.loops}"
                return f"for (u32 {i} = {word} % 5; {i}; {i}--) {self.block(depth, True)}"
            case 3:
                cases = " ".join(f"case {n}: {self.block(0, False)} break;" for n in range(5))
                return f"switch ({word} % 6) {{ {cases} }}"
            case 4 if in_loop:
                return f"if ({self.condition(1)}) {self.rng.choice(['break', 'continue'])};"
            case 5:
                return f"mine[{word} % 12] = {self.value('u32', 1)};"
            case 6:
                return self.rng.choice(
                    [
                        f"l = stir(m, {word});",
                        f"poke(mine + a % 12, {word});",
                        f"atomic_add(total + b % 4, {word});",
                    ]
                )
        return f"{self.rng.choice(VARIABLES[kind])} = {self.value(kind, 2)};"

    def together(self) -> str:
        """What all the threads of a block must reach."""
        word = self.value("u32", 1)
        return self.rng.choice(
            [
                f"a += shuffle({word}, b);",
                f"b ^= vote({self.condition(1)});",
                f"board[THREAD(x)] = {word}; barrier(); c += board[a % {THREADS}]; barrier();",
                f"((u8 *)board)[THREAD(x)] = y; barrier(); h += ((u16 *)board)[c % {THREADS // 2}]; barrier();",
            ]
        )

    def kernel(self, name: str) -> str:
        names = [(kind, name) for kind, letters in VARIABLES.items() for name in letters]
        lines = [f"SHARED u32 board[{THREADS}];", "u32 mine[12];"]
        lines.append("for (int n = 0; n < 12; n++) mine[n] = u32(INDEX) * 40503u + n;")
        for n, (kind, own) in enumerate(names):
            source = f"in[{n % INPUTS * THREADS} + (INDEX * {2 * n + 1}) % {THREADS}]"
            value = f"int({source}) / {kind}({7**n})" if kind in FLOATS else f"{source} >> {n}"
            lines.append(f"{kind} {own} = {value};")
        for _ in range(10):
            lines.append(self.together() if self.rng.random() < 0.12 else self.statement(2, False))
        for n, (kind, own) in enumerate(names):
            bits = f"cast<u{32 << (kind == 'double')}>(plain({own}))" if kind in FLOATS else own
            lines.append(f"out[{OUTPUTS} * INDEX + {n}] = {bits};")
        body = "".join(f"  {line}\n" for line in lines)
        return f"KERNEL {name}(const u64 *in, u64 *out, u32 *total) {{\n{body}}}\n"


def source(seeds: range) -> str:
    """A file with a kernel `kN` for each seed."""
    return HEADER + "".join(Writer(seed).kernel(f"k{seed}") for seed in seeds)
