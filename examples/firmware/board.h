/* Output through the debugger, and two instruments. */
#ifndef BOARD_H
#define BOARD_H

#include <stdbool.h>
#include <stdint.h>

void board_print(const char* text);

/* Prints "label: value" on a line. */
void board_report(const char* label, uint32_t value);

void board_exit(bool success);

/* The bytes of stack that one call of `function` writes to. */
uint32_t board_stack_use(void (*function)(void));

/* The mean instructions per call of `function`. It holds under QEMU with -icount only. */
uint32_t board_instructions(void (*function)(void));

#endif
