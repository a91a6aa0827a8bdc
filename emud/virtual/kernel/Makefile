# SPDX-License-Identifier: GPL-2.0 OR MIT
obj-y := claims_user.o clock.o host_user.o instructions.o polling.o status.o

include $(srctree)/arch/um/scripts/Makefile.rules
