// args: -t gfx942 --raw --check
// Zeros would be an illegal instruction, but after a function's end and its no-operations they are padding.
s_endpgm        // = 000081bf
s_nop 0         // = 000080bf
.zero 8         // = 00000000 00000000
s_endpgm        // = 000081bf
