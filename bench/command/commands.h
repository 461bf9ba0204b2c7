/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

#endif
