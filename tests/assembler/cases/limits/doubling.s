// args: -t gfx942 --raw
.macro grow text
  grow \text\text    // error: past the limit of 1 MiB
.endm
grow x
