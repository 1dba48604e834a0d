// args: --raw
s_nop 0              // error: no target is set
