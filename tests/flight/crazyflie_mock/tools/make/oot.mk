# Stands in for the firmware's build: it reads an app's Kbuild and configuration, and compiles with
# the firmware's flags. `all` links the app and the mock for this machine; `cortex-m4` only compiles.

CONFIG_ENABLE_THRUST_BAT_COMPENSATED := y
include $(OOT_CONFIG) $(OOT)/Kbuild
UNSET := $(shell sed -n 's/^. \(CONFIG_[A-Z_]*\) is not set$$/\1/p' '$(OOT_CONFIG)')
SETTINGS := $(filter-out $(UNSET),$(filter CONFIG_%,$(.VARIABLES)))

FLAGS := -std=gnu11 -Os -Wall -Wmissing-braces -Wdouble-promotion -Werror -fno-strict-aliasing \
  -fno-math-errno -fconserve-stack -I'$(CRAZYFLIE_BASE)/include' \
  $(foreach name,$(SETTINGS),-D$(name)=$(patsubst y,1,$($(name))))
SOURCES := $(obj-y:.o=.c)

all:
	cc $(FLAGS) -Wextra -fPIC -shared $(SOURCES) '$(CRAZYFLIE_BASE)'/*.c -lm -o firmware.so

cortex-m4:
	arm-none-eabi-gcc $(FLAGS) -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 \
	  -ffreestanding -fbuiltin -ffunction-sections -fdata-sections -I'$(CRAZYFLIE_BASE)/libm' \
	  -fstack-usage -fcallgraph-info=su -c $(SOURCES)
