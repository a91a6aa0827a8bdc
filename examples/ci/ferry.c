/*
 * ferry carries lines of text over a link that loses packets and comes and goes.
 *
 *   ferry collect      prints each line that arrives, once and in order
 *   ferry send HOST    sends its standard input, and exits when HOST has all of it
 *
 * A datagram is a sequence number and a line. The collector acknowledges it with the number alone,
 * and the sender repeats it until then. A collector serves one sender, once.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netdb.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { PORT = 7000, RETRY_MS = 100 };

struct datagram {
    uint32_t sequence;
    char line[1024];
};

static void collect(int udp)
{
    struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(PORT)};
    if (bind(udp, (struct sockaddr *)&any, sizeof any) < 0)
        err(1, "cannot listen on port %d", PORT);

    for (uint32_t expected = 0;;) {
        struct datagram datagram;
        struct sockaddr_in sender;
        socklen_t sender_size = sizeof sender;
        ssize_t size =
            recvfrom(udp, &datagram, sizeof datagram, 0, (struct sockaddr *)&sender, &sender_size);
        if (size < (ssize_t)sizeof datagram.sequence)
            continue;
        if (ntohl(datagram.sequence) == expected) {
            fwrite(datagram.line, 1, size - sizeof datagram.sequence, stdout);
            fflush(stdout);
            expected++;
        }
        /* A duplicate is acknowledged too, since it means that the first answer was lost. */
        if (ntohl(datagram.sequence) < expected)
            sendto(udp, &datagram.sequence, sizeof datagram.sequence, 0, (struct sockaddr *)&sender,
                   sender_size);
    }
}

static bool is_acknowledged(int udp, uint32_t sequence)
{
    struct pollfd readable = {.fd = udp, .events = POLLIN};
    while (poll(&readable, 1, RETRY_MS) > 0) {
        uint32_t answer;
        if (recv(udp, &answer, sizeof answer, 0) == sizeof answer && answer == sequence)
            return true;
    }
    return false;
}

static void send_lines(int udp, const char *host)
{
    struct addrinfo *found;
    int error = getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found);
    if (error)
        errx(1, "%s: %s", host, gai_strerror(error));
    struct sockaddr_in collector = *(struct sockaddr_in *)found->ai_addr;
    collector.sin_port = htons(PORT);
    freeaddrinfo(found);

    struct datagram datagram;
    for (uint32_t sequence = 0; fgets(datagram.line, sizeof datagram.line, stdin); sequence++) {
        datagram.sequence = htonl(sequence);
        size_t size = sizeof datagram.sequence + strlen(datagram.line);
        for (;;) {
            /* A failure here is one more way to lose the datagram. */
            sendto(udp, &datagram, size, 0, (struct sockaddr *)&collector, sizeof collector);
            if (is_acknowledged(udp, datagram.sequence))
                break;
            warnx("no answer from %s, retrying", host);
        }
    }
}

int main(int argc, char **argv)
{
    int udp = socket(AF_INET, SOCK_DGRAM, 0);
    if (udp < 0)
        err(1, "cannot open a socket");

    if (argc == 2 && strcmp(argv[1], "collect") == 0)
        collect(udp);
    else if (argc == 3 && strcmp(argv[1], "send") == 0)
        send_lines(udp, argv[2]);
    else
        errx(2, "usage: ferry collect | ferry send HOST");
    return 0;
}
