/* z0 ^ z1 = (x0 ^ x1) & (y0 ^ y1). No value here depends on a secret, but shares follow each other
 * through the RAM's buffers and through t5. */
  .text
  .globl masked_and
masked_and:
  lw   t0, 0(a0)   /* x0 */
  lw   t1, 4(a0)   /* x1 */
  lw   t2, 0(a1)   /* y0 */
  lw   t3, 4(a1)   /* y1 */
  lw   t4, 0(a2)   /* r */

  and  t5, t0, t2
  xor  t6, t5, t4
  sw   t6, 0(a3)   /* z0 = x0 y0 ^ r */

  and  t5, t0, t3
  xor  t4, t4, t5
  and  t5, t1, t2
  xor  t4, t4, t5
  and  t5, t1, t3
  xor  t4, t4, t5
  sw   t4, 4(a3)   /* z1 = r ^ x0 y1 ^ x1 y0 ^ x1 y1 */
  ret
