// args: -t gfx942 --raw
start: 1: s_nop 0          // = 000080bf
  s_branch 1b              // = feff82bf
  s_branch 1f              // = 000082bf
1:
  s_branch 1b              // = ffff82bf
  s_branch "odd name"      // = 010082bf
  s_branch 2               // = 020082bf
"odd name":
  .long end - start, . - start  // = 20000000 1c000000
end:
