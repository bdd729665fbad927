/* The compliance tests name their first section .text.init, and report through .tohost. */
SECTIONS {
  . = 0x00100000;
  .text : { *(.text.init) *(.text .text.*) }
  . = ALIGN(0x1000);
  .data : { *(.rodata .rodata.* .srodata* .data .data.* .sdata* .bss .bss.* .sbss*) }
  .tohost 0x80000000 (NOLOAD) : { *(.tohost) }
}
