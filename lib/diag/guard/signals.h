/* Sharing signals with the host. x86-64 only, like dispatch itself. */
#ifndef HP_LIB_GUARD_SIGNALS_H
#define HP_LIB_GUARD_SIGNALS_H

#include "diag/guard/guard.h"

#include <ucontext.h>

/* The kernel's signal set is one word. */
#define MASK_BYTES 8
#define SIGSYS_BIT (UINT64_C(1) << (SIGSYS - 1))

#pragma GCC visibility push(hidden)

/* dispatch.c */
void hp_priv_guard_on_sigsys(int number, siginfo_t *info, void *context);
void hp_priv_guard_sigaction_return(void);

/* Takes SIGSYS over, and out of every other handler's mask. False if the host refuses. */
bool hp_priv_guard_claim_sigsys(void);
bool hp_priv_guard_has_sigsys(void);
void hp_priv_guard_return_sigsys(void);

/* Gives the host a SIGSYS that dispatch did not raise. */
void hp_priv_guard_pass_sigsys(siginfo_t *info, ucontext_t *context);

/* Makes the caught call, if it is one that could block or take SIGSYS, and says whether it did. */
bool hp_priv_guard_emulate(struct hp_guard *guard, ucontext_t *context);

#pragma GCC visibility pop

#endif
