// The block cipher GIFT-128, masked: gift_key, gift_set_key and gift_encrypt.
//
// With Zbkb, PermBits is cheap enough to do in full. That form needs no expanded key, but the key
// and the state of three shares do not fit the registers.

#ifndef LEAKLAB_GIFT128_H_
#define LEAKLAB_GIFT128_H_

#include "masked.h"

#if defined(LEAKLAB_EXT_ZBKB) && LEAKLAB_SHARES <= 2
#include "gift128_bitsliced.h"
#else
#include "gift128_fixsliced.h"
#endif

#endif  // LEAKLAB_GIFT128_H_
