# Trains on an emulated Cortex-M7, and evaluates on the host what it learnt:
#
#   make                     SAC swings a pendulum up; CONFIG=td3.toml or ppo.toml for those
#   make CONFIG=apg.toml     APG learns to fly the quadrotor
#
# OPTIONS go to `alula recipe`. PERIOD is the control loop's, in instructions; with 0 it waits for
# every update.

ROOT := $(abspath ../..)
ALULA ?= $(ROOT)/build/bin/alula
BUILD ?= build
CONFIG ?= sac.toml
PERIOD ?= 800000

.PHONY: evaluate run firmware

evaluate: run
	"$(ALULA)" eval "$(BUILD)/policy.safetensors" --episodes 1000

# With -icount the clock advances by instructions, so a timer counts them.
run: firmware
	cd "$(BUILD)" && qemu-system-arm -machine mps2-an500 -display none -monitor none -serial none \
	  -icount shift=0 -chardev stdio,id=console -semihosting-config enable=on,chardev=console \
	  -kernel firmware </dev/null

firmware: $(ALULA)
	"$(ROOT)/scripts/system-packages" build arm
	mkdir -p "$(BUILD)"
	"$(ALULA)" recipe "$(CONFIG)" $(OPTIONS) --out "$(BUILD)/recipe.h"
	cmake -B "$(BUILD)" -G Ninja --log-level=WARNING --toolchain "$(ROOT)/cmake/arm-none-eabi.cmake" \
	  -DPERIOD=$(PERIOD) $(CMAKE_OPTIONS)
	cmake --build "$(BUILD)"
	arm-none-eabi-size "$(BUILD)/firmware"

$(ROOT)/build/bin/alula:
	$(MAKE) -C "$(ROOT)" program
