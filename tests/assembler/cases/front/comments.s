// args: -t gfx942 --raw
# größer, 大きい
s_nop /* between */ 1  ; LLVM's comment, with " and /*
/* over
   lines */ s_nop 2    // = 010080bf 020080bf
