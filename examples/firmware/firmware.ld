/* Arm's MPS2 board with the AN386 image. For another Cortex-M4F, change these two lines. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

ENTRY(reset_handler)

/* The policy's sections lie between symbols, so that the firmware can report their size. */
SECTIONS {
  .text : {
    KEEP(*(.vectors))
    policy_flash_start = .;
    *policy.o(.text* .rodata*)
    policy_flash_end = .;
    *(.text* .rodata*)
    . = ALIGN(4);
  } > FLASH

  .data : {
    data_start = .;
    *(.data*)
    . = ALIGN(4);
    data_end = .;
  } > RAM AT > FLASH
  data_source = LOADADDR(.data);

  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss* COMMON)
    . = ALIGN(4);
    bss_end = .;
  } > RAM

  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
