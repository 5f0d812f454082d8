// Wine 8's server sometimes wakes an object that it has just freed, and crashes. This keeps small blocks a while longer.
#include <malloc.h>

enum { KEPT = 1 << 16, SMALL_BYTES = 1024 };

void __libc_free(void *);

// The server has only one thread.
void free(void *block) {
  static void *kept[KEPT];
  static unsigned next;
  if (!block || malloc_usable_size(block) > SMALL_BYTES) return __libc_free(block);
  __libc_free(kept[next]);
  kept[next] = block;
  next = (next + 1) % KEPT;
}
