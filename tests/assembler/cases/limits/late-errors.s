// args: -t gfx942 --raw
// An error that a repeat makes again and again ends the run, even after reading.
.rept 2000
    s_branch .Lnowhere      // error: not defined
.endr
    s_branch .Lnot_reached
