// The tweakable block cipher Skinny-128-384+, masked. TK1 and TK2 are public, and TK3 is the key.
//
// skinny_set_key and skinny_set_tweak fill a skinny_tweakey. skinny_encrypt encrypts four rows in
// place, with `tk1` as the top half of a TK1 whose bottom half is zero. It takes 4 random words at
// two shares, and otherwise 160 for each pair of shares.

#ifndef LEAKLAB_SKINNY_H_
#define LEAKLAB_SKINNY_H_

#include "masked.h"

#ifndef LEAKLAB_EXT_ROMULUS
#include "skinny_rows.h"
#elif LEAKLAB_SHARES == 1
#include "skinny_unmasked.h"
#else
#include "skinny_fixsliced.h"
#endif

#endif  // LEAKLAB_SKINNY_H_
