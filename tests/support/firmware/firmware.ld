ENTRY(_start)
SECTIONS
{
  . = 0x100000;
  .text : { KEEP(*(.text.init)) *(.text .text.* .fast) *(.rodata .rodata.* .srodata .srodata.*) }
  .data ALIGN(64) : {
    __global_pointer$ = . + 0x800;
    KEEP(*(.ticks)) *(.sdata .sdata.* .sbss .sbss.*) *(.data .data.* .bss .bss.* COMMON)
  }
}
