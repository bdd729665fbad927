/* The harness, the stack and the arguments come first, and the code last, so that the data of all
 * builds is at the same addresses. The linker's command line gives the addresses. */
ENTRY(leaklab_reset)

SECTIONS
{
  .harness leaklab_origin : { KEEP(*(.leaklab.harness)) }
  .data leaklab_free : { *(.data .data.* .sdata .sdata.*) }
  .bss ALIGN(256) : { *(.bss .bss.* .sbss .sbss.* COMMON) }
  .rodata ALIGN(256) : { *(.rodata .rodata.* .srodata .srodata.*) }
  .text ALIGN(256) : { *(.text .text.*) }
  .leaklab.origins 0 (INFO) : { KEEP(*(.leaklab.origins)) }
  /DISCARD/ : { *(.eh_frame .note .note.*) }
}
