/* The subcommands. Each gets its own name as argv[0], and returns the exit status. */
#ifndef COMMANDS_H
#define COMMANDS_H

int report_main(int argc, char **argv);
int export_main(int argc, char **argv);
int explain_main(int argc, char **argv);
int doctor_main(int argc, char **argv);
int use_main(int argc, char **argv);
int top_main(int argc, char **argv);
int ls_main(int argc, char **argv);
int flame_main(int argc, char **argv);

#endif
