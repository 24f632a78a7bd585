# Exports a policy, builds it into bare-metal firmware for a Cortex-M4F, and runs that in QEMU:
#
#   make POLICY=path/to/run
#
# On Debian it needs: apt install gcc-arm-none-eabi qemu-system-arm

ALULA ?= alula
BUILD ?= build
OPTIMIZE ?= -O2

TARGET_FLAGS = -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16
WARNINGS = -Wall -Wextra -Wpedantic -Wdouble-promotion -Werror

# All are phony: any POLICY may be older than the last build, and a build takes a second.
.PHONY: run firmware export

# With -icount the clock advances by instructions, so a timer counts them.
run: firmware
	qemu-system-arm -machine mps2-an386 -display none -monitor none -serial none -icount shift=0 \
	  -chardev stdio,id=console -semihosting-config enable=on,chardev=console \
	  -kernel "$(BUILD)/firmware.elf" </dev/null

# Without any library, so a call to libm or a use of double would fail to link.
firmware: export
	arm-none-eabi-gcc $(TARGET_FLAGS) $(WARNINGS) $(OPTIMIZE) -std=c99 -ffreestanding \
	  -c "$(BUILD)/policy.c" -o "$(BUILD)/policy.o"
	arm-none-eabi-gcc $(TARGET_FLAGS) $(WARNINGS) -O2 -std=c99 -ffreestanding -nostdlib \
	  -I"$(BUILD)" -T firmware.ld startup.c board.c main.c "$(BUILD)/policy.o" \
	  -o "$(BUILD)/firmware.elf"

export:
	$(if $(POLICY),,$(error name a run folder or policy file: make POLICY=path/to/run))
	"$(ALULA)" export "$(POLICY)" --format c --out "$(BUILD)"
