/* The journal of --journal: every request, recorded before it leaves. */
#ifndef AUDIT_H
#define AUDIT_H

#include "orders/account.h"

#include <hotpath/journal.h>

#define AUDIT_MAGIC "HPRQ"
#define AUDIT_VERSION 1

/* One record of the journal, in the host's byte order: see docs/reference/formats.md. */
struct audit_record {
    char magic[4];
    uint8_t version;
    char request; /* O enter, U replace or X cancel */
    char side;    /* B, S or T for a short sale; 0 for a cancel */
    uint8_t reserved;
    uint64_t wall_ns;
    uint64_t id, old_id;
    uint64_t cause;
    char symbol[SYMBOL_BYTES];
    uint32_t shares, price, time_in_force_s, padding;
};

struct audit {
    struct hp_journal journal;
    /* The latest orders that earlier runs sent on this trading day. */
    uint64_t earlier_count;
    uint64_t earlier_ids[MAX_OPEN_ORDERS];
};

/* A trading day ends at 05:00 UTC, which is night in New York. */
#define DAY_NS UINT64_C(86400000000000)
#define DAY_START_NS UINT64_C(18000000000000)

/* Sets the size of a record in opts itself. */
int audit_open(struct audit *audit, const char *path, struct hp_journal_opts opts, uint64_t wall_ns,
               struct hp_error *err);

/* Hot. False if the journal is full. */
bool audit_record(struct audit *audit, char request, const struct order *order, uint64_t wall_ns);

/* As CSV. */
int audit_print(const char *path, FILE *out, struct hp_error *err);

#endif
