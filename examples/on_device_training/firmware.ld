/* Arm's MPS2 board with the AN500 image, held to the RAM of a large Cortex-M7. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 2M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1M
}

ENTRY(reset_handler)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text* .rodata*) . = ALIGN(4); } > FLASH
  .data : { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : { bss_start = .; *(.bss* COMMON) . = ALIGN(4); bss_end = .; } > RAM
  data_source = LOADADDR(.data);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
  /DISCARD/ : { *(.ARM.exidx*) }
}
