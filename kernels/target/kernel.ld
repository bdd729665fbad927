/* The harness, the stack and the arguments come first, and the code last, so that the data of all
 * builds is at the same addresses. The linker's command line gives the addresses. Sections with
 * names of their own go where their flags say. With thread-local data, tp points to .data. */
ENTRY(leaklab_reset)

SECTIONS
{
  /DISCARD/ : { *(.eh_frame .note .note.*) }
  .harness leaklab_origin : { KEEP(*(.leaklab.harness)) }
  .data leaklab_free : {
    KEEP(*harness.o(.data)) /* Empty. With .tbss alone, the section would take no room. */
    *(.data .data.* .sdata .sdata.*)
    *(.tdata .tdata.* .tbss .tbss.*)
  }
  .bss ALIGN(256) : {
    *(.bss .bss.* .sbss .sbss.* COMMON)
    INPUT_SECTION_FLAGS (SHF_ALLOC & SHF_WRITE & !SHF_EXECINSTR) *(*)
  }
  .rodata ALIGN(256) : {
    *(.rodata .rodata.* .srodata .srodata.*)
    INPUT_SECTION_FLAGS (SHF_ALLOC & !SHF_WRITE & !SHF_EXECINSTR) *(*)
  }
  .text ALIGN(256) : {
    *(.text .text.*)
    INPUT_SECTION_FLAGS (SHF_ALLOC & SHF_EXECINSTR) *(*)
  }
  .leaklab.origins 0 (INFO) : { KEEP(*(.leaklab.origins)) }
}
