// Goes ahead of libfaketime, which shifts absolute timers even on the monotonic clock. Asio sets one whenever a timer
// is already due, and would then sleep for as long as the clock was set back.
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

int timerfd_settime(int timer, int flags, const struct itimerspec* value, struct itimerspec* old) {
    return (int)syscall(SYS_timerfd_settime, timer, flags, value, old);
}
