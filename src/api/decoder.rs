//! Typed decoding, for programs that go through much code.

use crate::codec::{Syntax, Text};
use crate::family::{Decoded, Disassembler, Target};

self_cell::self_cell!(
    struct Owned {
        owner: Target,
        #[not_covariant]
        dependent: Disassembler,
    }
);

/// Decodes one instruction after another into a buffer of its own, and allocates only for operands that it
/// has not met. It gets faster as it is used, so keep one for each thread.
///
/// ```
/// use isaloom::{Syntax, Target};
///
/// let target = Target::builtin("sm_90a")?;
/// let code = target.encode("@!P0 LDG.E.64 R2, desc[UR4][R8.64+0x10] | EXIT", 0)?;
/// let (mut decoder, mut offset) = (target.decoder(Syntax::Exact), 0);
/// while let Some(found) = decoder.decode(&code, offset, 0) {
///     if found.mnemonic() == Some("LDG") {
///         assert!(found.has("64") && found.guard().unwrap().inverted);
///         assert_eq!(found.writes().next().unwrap().to_string(), "R2–R3");
///         assert_eq!(found.operands().last().unwrap().number(), Some(0x10));
///     }
///     offset += found.size();
/// }
/// # Ok::<(), isaloom::Error>(())
/// ```
pub struct Decoder {
    disassembler: Owned,
    text: Text,
}

impl Target {
    /// A decoder whose operands are spelled in this syntax.
    pub fn decoder(&self, syntax: Syntax) -> Decoder {
        let disassembler = Owned::new(self.clone(), |target| Disassembler::new(target, syntax));
        Decoder { disassembler, text: Text::default() }
    }
}

impl Decoder {
    /// What stands at `offset` in `code`, which starts at `address`. Nothing at the end of the code.
    #[inline]
    pub fn decode(&mut self, code: &[u8], offset: usize, address: u64) -> Option<&Decoded> {
        code.get(offset)?;
        Some(self.disassembler.with_dependent_mut(|_, inner| inner.decode(code, offset, address)))
    }

    /// The same, and its line of text.
    pub fn decode_with_text(
        &mut self,
        code: &[u8],
        offset: usize,
        address: u64,
    ) -> Option<(&Decoded, &str)> {
        code.get(offset)?;
        let Decoder { disassembler, text } = self;
        text.clear();
        let place = (code, offset, address);
        let decoded =
            disassembler.with_dependent_mut(|_, inner| inner.print_and_decode(place, text));
        Some((decoded, text.as_str()))
    }

    /// Takes RDNA code from now on as wave64, or as wave32.
    pub fn set_wave64(&mut self, wave64: bool) {
        self.disassembler
            .with_dependent_mut(|target, inner| inner.set_context(&target.with_wave64(wave64)));
    }
}
