CFLAGS = -O2 -Wall -Wextra

ferry: ferry.c
