#include "board.h"

#define SEMIHOSTING_WRITE 0x04u
#define SEMIHOSTING_EXIT 0x18u
#define EXIT_NORMALLY 0x20026u
#define EXIT_WITH_ERROR 0x20023u

#define SYSTICK_CONTROL (*(volatile uint32_t*)0xE000E010u)
#define SYSTICK_RELOAD (*(volatile uint32_t*)0xE000E014u)
#define SYSTICK_VALUE (*(volatile uint32_t*)0xE000E018u)
#define SYSTICK_ON_CORE_CLOCK 5u
#define SYSTICK_MASK 0xFFFFFFu

#define STACK_PAINT 0xA5C3F00Du
#define TIMED_CALLS 100u
#define CALIBRATION_TURNS 100000u

extern uint32_t bss_end[];

static void semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void board_print(const char* text) { semihost(SEMIHOSTING_WRITE, (uintptr_t)text); }

void board_report(const char* label, uint32_t value) {
  char digits[11];
  char* first = digits + sizeof digits;
  *--first = '\0';
  do {
    *--first = (char)('0' + value % 10);
    value /= 10;
  } while (value != 0);
  board_print(label);
  board_print(": ");
  board_print(first);
  board_print("\n");
}

void board_exit(bool success) {
  for (;;) semihost(SEMIHOSTING_EXIT, success ? EXIT_NORMALLY : EXIT_WITH_ERROR);
}

uint32_t board_stack_use(void (*function)(void)) {
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (volatile uint32_t* word = bss_end; word != top; ++word) *word = STACK_PAINT;
  function();
  volatile uint32_t* deepest = bss_end;
  while (deepest != top && *deepest == STACK_PAINT) ++deepest;
  return (uint32_t)(top - deepest) * sizeof *top;
}

static uint32_t ticks_of(void (*function)(void), uint32_t calls) {
  SYSTICK_RELOAD = SYSTICK_MASK;
  SYSTICK_CONTROL = SYSTICK_ON_CORE_CLOCK;
  const uint32_t start = SYSTICK_VALUE;
  for (uint32_t call = 0; call < calls; ++call) function();
  return (start - SYSTICK_VALUE) & SYSTICK_MASK;
}

/* Two instructions per turn. */
static void calibration_loop(void) {
  uint32_t turns = CALIBRATION_TURNS;
  __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
}

uint32_t board_instructions(void (*function)(void)) {
  const float per_tick = 2.0f * CALIBRATION_TURNS / (float)ticks_of(calibration_loop, 1);
  return (uint32_t)(per_tick * (float)ticks_of(function, TIMED_CALLS) / TIMED_CALLS + 0.5f);
}
