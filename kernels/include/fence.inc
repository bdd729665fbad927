/* SPDX-License-Identifier: Apache-2.0
 *
 * The fence for a stock GNU assembler:   .include "fence.inc"
 *
 *     fence.leak rd, RESOURCE, ...
 *
 * It clears rd, which may be zero, and any of read_buffer, write_buffer, address, misaligned,
 * multiplier and divider.
 */
.ifndef .Lfence_included
.set .Lfence_included, 1

.macro fence_choose resource
  .set .Lfence_bit, 1
  .set .Lfence_found, 0
  .irp known, read_buffer, write_buffer, address, misaligned, multiplier, divider
    .ifc \resource,\known
      .set .Lfence_found, .Lfence_bit
    .endif
    .set .Lfence_bit, .Lfence_bit * 2
  .endr
  .if .Lfence_found == 0
    .error "fence.leak: \resource is not read_buffer, write_buffer, address, misaligned, multiplier or divider"
  .endif
  .set .Lfence_chosen, .Lfence_chosen | .Lfence_found
.endm

.macro fence.leak rd:req, resources:vararg
  .set .Lfence_chosen, 0
  .ifnb \resources
    .irp resource, \resources
      fence_choose \resource
    .endr
  .endif
  .insn i 0x2b, 7, \rd, zero, .Lfence_chosen * 32
.endm

.endif
