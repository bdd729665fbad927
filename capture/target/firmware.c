// Runs a kernel for a host, as docs/boards.md specifies. firmware.py writes generated.h.
//
// It is never told a trace's class, and from the first trigger of a job to the last, no branch or
// address here depends on data.
#include "expand.h"
#include "generated.h"
#include "simpleserial.h"

// Acknowledgements beyond the protocol's.
enum { kDamagedJob = 0x10, kTrap = 0x11, kPoolEmpty = 0x12 };

typedef struct {
  uint32_t* start;
  uint32_t* end;
} Region;

// Each list ends with an empty region.
static const Region kInputs[] = {INPUT_REGIONS}, kRandom[] = {RANDOM_REGIONS};
static const Region kOutputs[] = {OUTPUT_REGIONS}, kCleared[] = {CLEARED_REGIONS};
static const Region kRestored[] = {RESTORED_REGIONS}, kConstant[] = {CONSTANT_REGIONS};
static const Region kPool[] = {POOL_REGIONS};
// As core/board/leaklab_random_register.sv takes them.
enum { kDataAddress, kStatusAddress, kPoolStart, kPoolEnd, kSettings };
static const uint32_t kRegister[kSettings] = {REGISTER_SETTINGS};
#define REGISTER_SETUP ((volatile uint32_t*)0x80002000)
static const uint32_t kInitialData[] = {INITIAL_DATA};
static const uint32_t kElfSha256[8] = {ELF_SHA256};
#define FOR_EACH(region, list) for (const Region* region = list; region->end; region++)
#define FOR_EACH_WORD(word, region) \
  for (uint32_t *word = region->start, *end = region->end; word != end; word++)

static struct {
  uint32_t crc;  // of the rest, as far as the last trace's inputs
  uint32_t tag;
  uint64_t first_trace;
  uint16_t traces;
  uint16_t masked;
  uint32_t key[4];
  uint32_t inputs[JOB_TRACES * INPUT_WORDS + 1];
} job;

// The job's tag, each trace's cycles and outputs, and a CRC of all that.
static uint32_t results[2 + JOB_TRACES * (1 + OUTPUT_WORDS)];
static uint32_t result_bytes;
static uint32_t crc_table[256];

extern const uint32_t firmware_constant_start[], firmware_constant_end[];
uint32_t run_kernel(void);

static uint32_t crc32(uint32_t crc, const void* start, const void* end) {
  crc = ~crc;
  for (const uint8_t* byte = start; byte != end; byte++) {
    crc = crc_table[(crc ^ *byte) & 0xff] ^ crc >> 8;
  }
  return ~crc;
}

static void fill(const Region* regions, const uint32_t* source) {
  FOR_EACH(region, regions) {
    FOR_EACH_WORD(word, region) { *word = *source++; }
  }
}

// Leaves the memory as a simulation finds it.
static void prepare(uint32_t trace) {
  fill(kRestored, kInitialData);
  FOR_EACH(region, kCleared) {
#pragma GCC unroll 16
    FOR_EACH_WORD(word, region) { *word = 0; }
  }
  fill(kInputs, job.inputs + trace * INPUT_WORDS);  // which may lie in those
  Stream stream;
  stream_start(&stream, job.key, job.first_trace + trace);
  const uint32_t kept = job.masked ? UINT32_MAX : 0;
  FOR_EACH(region, kRandom) {
    FOR_EACH_WORD(word, region) { *word = stream_next(&stream) & kept; }
  }
  // Without masks the pool is the same in every trace. Zeros might be rejected for ever.
  if (kPool->end && !job.masked) stream_start(&stream, job.key, 0);
  FOR_EACH(region, kPool) {
    FOR_EACH_WORD(word, region) { *word = stream_next(&stream); }
  }
  if (kRegister[kPoolEnd]) {
    *(volatile uint32_t*)kRegister[kPoolStart] = REGISTER_READY;
    for (int i = 0; i < kSettings; i++) REGISTER_SETUP[i] = kRegister[i];
  }
}

// See kernels/target/generator.S.
static int has_overrun_pool(void) {
  uint32_t last;
  __asm__ volatile("csrr %0, mepc" : "=r"(last));
  return FUNCTION_POOL_END && last >= FUNCTION_POOL_END;
}

static int is_in_register(uint32_t address) {
  address &= ~3u;
  return kRegister[kPoolEnd] &&
         (address == kRegister[kDataAddress] || address == kRegister[kStatusAddress]);
}

static uint8_t run_job(void) {
  result_bytes = 0;
  if (job.traces == 0 || job.traces > JOB_TRACES) return kDamagedJob;
  if (job.crc != crc32(0, &job.tag, job.inputs + job.traces * INPUT_WORDS)) return kDamagedJob;
  job.crc = ~job.crc;  // a job runs once

  volatile uint32_t* const trap_cause = (uint32_t*)TRAP_RECORD;
  uint32_t* result = results;
  *result++ = job.tag;
  for (uint32_t trace = 0; trace < job.traces; trace++) {
    prepare(trace);
    *trap_cause = 0;
    *result++ = run_kernel();
    if (*trap_cause) {
      *(volatile uint32_t*)GPIO_ADDRESS = 0;
      return is_in_register(trap_cause[2]) ? kPoolEmpty : kTrap;  // mtval
    }
    if (has_overrun_pool()) return kPoolEmpty;
    FOR_EACH(region, kOutputs) {
      FOR_EACH_WORD(word, region) { *result++ = *word; }
    }
  }
  *result = crc32(0, results, result);
  result_bytes = 4 * (result + 1 - results);
  return kOk;
}

static uint8_t identify(void) {
  uint32_t identity[9];
  for (int i = 0; i < 8; i++) identity[i] = kElfSha256[i];
  identity[8] = crc32(0, firmware_constant_start, firmware_constant_end);
  FOR_EACH(region, kConstant) { identity[8] = crc32(identity[8], region->start, region->end); }
  simpleserial_reply((const uint8_t*)identity, sizeof identity);
  return kOk;
}

static uint8_t load(uint32_t offset, const uint8_t* data, uint32_t length) {
  if (offset + length > sizeof job) return kBadLength;
  for (uint32_t i = 0; i < length; i++) ((uint8_t*)&job)[offset + i] = data[i];
  return kOk;
}

static uint8_t fetch(uint32_t offset) {
  if (offset >= result_bytes) return kBadLength;
  const uint32_t left = result_bytes - offset;
  simpleserial_reply((const uint8_t*)results + offset, left < REPLY_BYTES ? left : REPLY_BYTES);
  return kOk;
}

static uint8_t serve(Request request) {
  if (request.command == 'i') return identify();
  if (request.command != 'l' && request.command != 'g' && request.command != 'f') {
    return kBadCommand;
  }
  if (request.length < 3) return kBadLength;
  const uint32_t offset = request.data[0] | request.data[1] << 8 | request.data[2] << 16;
  if (request.command == 'f') return fetch(offset);
  uint8_t error = load(offset, request.data + 3, request.length - 3);
  if (error || request.command == 'l') return error;
  error = run_job();
  return error ? error : fetch(0);
}

// A reset keeps the RAM, so nothing here counts on .bss being zero.
void firmware_main(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t crc = byte;
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    crc_table[byte] = crc;
  }
  result_bytes = 0;
  simpleserial_start();
  for (;;) simpleserial_acknowledge(serve(simpleserial_receive()));
}
