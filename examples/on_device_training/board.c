/* Arm's MPS2 board with a Cortex-M7: from reset to main, a timer, and semihosting. */
#include "board.h"

#include <string.h>

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88u)
#define FPU_FULL_ACCESS (0xFu << 20)
#define TIMER_CONTROL (*(volatile uint32_t*)0x40000000u)
#define TIMER_VALUE (*(volatile uint32_t*)0x40000004u)
#define TIMER_RELOAD (*(volatile uint32_t*)0x40000008u)
#define INSTRUCTIONS_PER_TICK 40u /* it ticks at 25 MHz, and an instruction takes 1 ns */
#define STACK_PAINT 0xA5C3F00Du

enum { OPEN = 1, PRINT = 4, WRITE = 5, EXIT = 0x18 };
enum { FOR_WRITING_BYTES = 5, NORMALLY = 0x20026, WITH_ERROR = 0x20023 };

extern uint32_t data_source[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);

static uintptr_t semihost(uintptr_t operation, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

void reset_handler(void) {
  memcpy(data_start, data_source, (size_t)(data_end - data_start) * sizeof(uint32_t));
  memset(bss_start, 0, (size_t)(bss_end - bss_start) * sizeof(uint32_t));
  volatile uint32_t* top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (volatile uint32_t* word = bss_end; word != top; ++word) *word = STACK_PAINT;

  COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
  __asm__ volatile("dsb\n isb" ::: "memory");
  TIMER_RELOAD = UINT32_MAX;
  TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
  semihost(EXIT, main() == 0 ? NORMALLY : WITH_ERROR);
}

static void fault_handler(void) {
  semihost(PRINT, (uintptr_t) "fault\n");
  semihost(EXIT, WITH_ERROR);
}

/* The other faults are disabled, so they arrive as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* initial_stack;
  void (*reset)(void), (*non_maskable_interrupt)(void), (*hard_fault)(void);
} vectors = {stack_top, reset_handler, fault_handler, fault_handler};

uint64_t board_clock(void) { return (uint64_t)(UINT32_MAX - TIMER_VALUE) * INSTRUCTIONS_PER_TICK; }

uint32_t board_stack_use(void) {
  const uint32_t* deepest = bss_end;
  while (*deepest == STACK_PAINT) ++deepest;
  return (uint32_t)(stack_top - deepest) * sizeof(uint32_t);
}

void board_report(const char* label, uint64_t value) {
  char digits[24];
  char* first = digits + sizeof digits;
  *--first = '\0';
  *--first = '\n';
  do {
    *--first = (char)('0' + value % 10);
    value /= 10;
  } while (value != 0);
  semihost(PRINT, (uintptr_t)label);
  semihost(PRINT, (uintptr_t) ": ");
  semihost(PRINT, (uintptr_t)first);
}

void board_write_policy(void* unused, const void* bytes, size_t count) {
  static const char name[] = "policy.safetensors";
  static uintptr_t file;
  (void)unused;
  const uintptr_t opening[] = {(uintptr_t)name, FOR_WRITING_BYTES, sizeof name - 1};
  if (file == 0) file = semihost(OPEN, (uintptr_t)opening);
  const uintptr_t writing[] = {file, (uintptr_t)bytes, count};
  semihost(WRITE, (uintptr_t)writing);
}
