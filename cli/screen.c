#include "cli/screen.h"

#include "base/bytes.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The other screen, with no cursor and no wrapping, and the way back. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"

static bool has_screen, has_keys;
static struct termios usual;

void screen_close(void)
{
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual);
    if (has_screen)
        has_screen = write(STDOUT_FILENO, LEAVE, strlen(LEAVE)) < 0;
}

static void on_signal(int number)
{
    screen_close();
    raise(number);
}

void screen_open(void)
{
    static const int signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};
    if (!(has_screen = isatty(STDOUT_FILENO)))
        return;
    has_keys = !tcgetattr(STDIN_FILENO, &usual);
    for (size_t i = 0; i < COUNT(signals); i++)
        sigaction(signals[i],
                  &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, NULL);
    struct termios keys = usual;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VSUSP] = _POSIX_VDISABLE; /* which would leave the shell on this screen */
    if (has_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER, stdout);
}

void screen_show(const char *frame)
{
    if (has_screen) {
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        for (int row = 0; *frame && row < (size.ws_row ? size.ws_row : INT_MAX); row++) {
            const int length = (int)strcspn(frame, "\n");
            printf("%s" CLEAR_LINE "%.*s", row ? "\n" : HOME, length, frame);
            frame += length + (frame[length] == '\n');
        }
        fputs(CLEAR_BELOW, stdout);
    } else {
        puts(frame);
    }
    fflush(stdout);
}

bool screen_wait(int ms)
{
    struct pollfd keys = {has_keys ? STDIN_FILENO : -1, POLLIN, 0};
    char key = 0;
    return poll(&keys, 1, ms) <= 0 ||
           (read(STDIN_FILENO, &key, 1) == 1 && key != 'q' && key != 'Q');
}
