#pragma once

// Turns values into bytes and back, with no macros. docs/formats.md describes the bytes.
// Every function here may be called from any thread.

#include <iskra/codec/decode.hpp>
#include <iskra/codec/encode.hpp>
#include <iskra/codec/fingerprint.hpp>
#include <iskra/codec/heap.hpp>
#include <iskra/codec/text.hpp>
#include <iskra/codec/traits.hpp>
