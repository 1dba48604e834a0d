// args: -t gfx942 --raw
.Lback:
    s_branch .Lahead            // = 030082bf
    s_branch .Lback             // = feff82bf
    s_branch .Lahead            // = 010082bf
.Lwords = 5
    s_branch .Lwords            // = 050082bf
.Lahead:
    s_branch .Lahead + 4        // = 000082bf
again:
    s_branch again              // = ffff82bf
    s_branch 7                  // = 070082bf
