// args: -t sm_90a
.registers 8         // error: needs an `.elf_section` line
