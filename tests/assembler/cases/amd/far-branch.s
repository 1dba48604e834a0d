// args: -t gfx942 --raw
    s_branch later      // error: 400004 bytes away, which is too far
    .zero 400000
later:
