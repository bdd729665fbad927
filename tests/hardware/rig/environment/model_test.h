/* What the architectural tests ask of a testbench. Their signature is judged afterwards. */
/* clang-format off */
#define RVMODEL_BOOT .fill BOOT_PADDING / 4, 4, 0x00000013;
#define RVMODEL_HALT li t0, 0x80000000; li t1, 1; sw t1, 0(t0); 1: j 1b;
#define RVMODEL_DATA_BEGIN .align 4; .global begin_signature; begin_signature:
#define RVMODEL_DATA_END .align 4; .global end_signature; end_signature:
#define RVMODEL_IO_WRITE_STR(scratch, text)
#define RVMODEL_IO_ASSERT_GPR_EQ(scratch, actual, expected)
#define RVMODEL_SET_MSW_INT
#define RVMODEL_CLEAR_MSW_INT
#define RVMODEL_CLEAR_MTIMER_INT
#define RVMODEL_CLEAR_MEXT_INT
