/* vivd's command line. */
#include "base/dumps.h"
#include "daemon/server.h"
#include <config.h>

#include <getopt.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: vivd --state DIR [--listen HOST:PORT] [--config FILE]\n"
    "       vivd --check-config [FILE]\n"
    "Verifies callers' voices for telephone switches. It stays in the foreground, logs to\n"
    "standard error, reloads on SIGHUP, and on SIGTERM stops once its calls have ended.\n"
    "\n"
    "  --state DIR         where the database, the key and the admin token are kept;\n"
    "                      the first start makes it\n"
    "  --listen HOST:PORT  where to serve gRPC (default 127.0.0.1:7330); port 0 picks a\n"
    "                      free one, and DIR/address says which\n"
    "  --config FILE       settings, as in etc/vivd.conf; the options above override it\n"
    "  --check-config      check the settings and the files that they name, and exit\n"
    "  --help, --version\n";

struct arguments {
    struct settings_source source;
    bool check;
};

/* Exits unless there is a daemon to run. */
static struct arguments read_arguments(int argc, char **argv)
{
    static const struct option options[] = {{"state", required_argument, NULL, 's'},
                                            {"listen", required_argument, NULL, 'l'},
                                            {"config", required_argument, NULL, 'c'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"check-config", no_argument, NULL, 'k'},
                                            {"version", no_argument, NULL, 'V'},
                                            {0}};
    struct arguments arguments = {0};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 's') {
            arguments.source.state = optarg;
        } else if (option == 'l') {
            arguments.source.listen = optarg;
        } else if (option == 'c') {
            arguments.source.file = optarg;
        } else if (option == 'k') {
            arguments.check = true;
        } else if (option == '?') {
            fputs("Try vivd --help.\n", stderr);
            exit(EXIT_USAGE);
        } else {
            fputs(option == 'h' ? usage : PACKAGE_STRING "\n", stdout);
            exit(EXIT_SUCCESS);
        }
    }
    if (arguments.check && !arguments.source.file && optind < argc)
        arguments.source.file = argv[optind++];
    if (optind < argc) {
        fprintf(stderr, "vivd: unexpected argument \"%s\"\nTry vivd --help.\n", argv[optind]);
        exit(EXIT_USAGE);
    }
    return arguments;
}

static bool configure(struct config *config, struct arguments arguments, struct error *err)
{
    if (!settings_read(config, arguments.source, err))
        return false;
    if (!arguments.check)
        return *config->state || FAIL(err, ERROR_INVALID, "name a state folder with --state DIR");
    return (arguments.source.file || FAIL(err, ERROR_INVALID, "name the file to check")) &&
           settings_check_ports(config, err) && daemon_check(config, err);
}

static void prepare_process(void)
{
    /* A verdict's scratch memory would otherwise go back to the kernel, and be faulted in again. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    dumps_forbid();
    umask(S_IRWXG | S_IRWXO);
    signal(SIGPIPE, SIG_IGN);
    /* The usual soft limit of 1,024 descriptors is a fraction of one core's calls. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

int main(int argc, char **argv)
{
    static struct config config;
    struct error err;
    const struct arguments arguments = read_arguments(argc, argv);
    if (!configure(&config, arguments, &err)) {
        fprintf(stderr, "vivd: %s\n", err.message);
        return EXIT_USAGE;
    }
    if (arguments.check) {
        puts("The configuration is good.");
        return EXIT_SUCCESS;
    }
    settings_apply_to_log(&config);
    prepare_process();
    if (!server_run(&config, arguments.source, &err)) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
