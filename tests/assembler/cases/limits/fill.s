// args: -t gfx942 --raw
.fill 1 << 40, 8     // error: past the limit of 4 GiB
