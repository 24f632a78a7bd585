/* What the example needs of its board. Output goes through the debugger. */
#ifndef BOARD_H
#define BOARD_H

#include <stddef.h>
#include <stdint.h>

/* Instructions so far, to within 40. It holds under QEMU with -icount shift=0 only. */
uint64_t board_clock(void);

/* The most bytes of stack that have been in use. */
uint32_t board_stack_use(void);

/* Prints "label: value" on a line. */
void board_report(const char* label, uint64_t value);

/* Appends to policy.safetensors on the host. */
void board_write_policy(void* unused, const void* bytes, size_t count);

#endif
