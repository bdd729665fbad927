// SPDX-License-Identifier: Apache-2.0

// The area core's loads and stores. It withholds the grant from Ibex while it scrubs:
//
//   store: write zero to the same bytes, then let the store through
//   load:  write zero to the word below sp, read that back, then let the load through
//
// To Ibex this is a slow bus, so wait states, interrupts and misaligned accesses need no special
// case. If a scrubbing access fails, the real one is never made and Ibex sees a bus error.
module ise_bus_scrubber
  import ise_pkg::*;
(
  input  logic        clk_i,
  input  logic        rst_ni,

  input  logic        secure_i,       // the request is a sec.* access; holds until its last grant
  input  logic [31:2] sp_i,           // valid during a sec.* load
  output logic        passes_next_o,  // it goes through in the next cycle; combinational

  input  bus_req_t    core_req_i,
  output bus_rsp_t    core_rsp_o,
  output bus_req_t    bus_req_o,
  input  bus_rsp_t    bus_rsp_i
);

  typedef enum logic [2:0] {
    Idle,      // passes ordinary accesses, and writes the zero of a secure one
    ReadZero,
    Drain,     // waits for the responses to the scrubbing accesses
    Pass,
    Refuse,    // grants the access without making it
    Fail       // answers it with an error
  } state_e;

  state_e     state_d, state_q;
  logic [1:0] pending_d, pending_q;  // granted by the bus and not yet answered
  logic       failed_d, failed_q;
  logic       passing, swallowing;

  assign passing    = state_q == Pass || (state_q == Idle && !secure_i);
  assign swallowing = state_q inside {ReadZero, Drain};

  always_comb begin
    bus_req_o = core_req_i;
    if (!passing) begin
      // Waiting for an empty bus keeps the first half of a misaligned access out of the drain.
      bus_req_o.req   = state_q == ReadZero ||
                        (state_q == Idle && core_req_i.req && pending_q == '0);
      bus_req_o.we    = state_q == Idle;
      bus_req_o.wdata = '0;
      if (!core_req_i.we) begin
        bus_req_o.addr = {sp_i - 30'd1, 2'b00};
        bus_req_o.be   = '1;
      end
    end
  end

  assign core_rsp_o = '{
    gnt:    (passing & bus_rsp_i.gnt) | (state_q == Refuse),
    rvalid: (~swallowing & bus_rsp_i.rvalid) | (state_q == Fail),
    err:    (~swallowing & bus_rsp_i.err) | (state_q == Fail),
    rdata:  bus_rsp_i.rdata
  };

  logic granted;

  assign granted   = bus_req_o.req & bus_rsp_i.gnt;
  assign pending_d = pending_q + 2'(granted) - 2'(bus_rsp_i.rvalid);
  assign failed_d  = swallowing & (failed_q | (bus_rsp_i.rvalid & bus_rsp_i.err));

  always_comb begin
    state_d = state_q;
    unique case (state_q)
      Idle:     if (secure_i && granted) state_d = core_req_i.we ? Drain : ReadZero;
      ReadZero: if (granted) state_d = Drain;
      Drain:    if (pending_d == '0) state_d = failed_d ? Refuse : Pass;
      Pass:     if (granted) state_d = Idle;
      Refuse:   state_d = Fail;
      default:  state_d = Idle;
    endcase
  end

  assign passes_next_o = state_d == Pass;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      state_q   <= Idle;
      pending_q <= '0;
      failed_q  <= 1'b0;
    end else begin
      state_q   <= state_d;
      pending_q <= pending_d;
      failed_q  <= failed_d;
    end
  end

`ifdef LEAKLAB_ASSERTIONS
  // What is asked for, and the last two accesses that the bus granted.
  logic [68:0] asked, asked_q;
  bus_req_t    last_q, before_last_q, zero_store, zero_load;
  logic        scrubbed;

  assign asked = {secure_i, core_req_i.req, core_req_i.we, core_req_i.be, core_req_i.addr,
                  core_req_i.we ? 30'b0 : sp_i};

  always_ff @(posedge clk_i) begin
    asked_q <= asked;
    if (granted) {before_last_q, last_q} <= {last_q, bus_req_o};
  end

  assign zero_store = core_req_i.we ? {2'b11, core_req_i.be, core_req_i.addr, 32'b0} :
                                      {2'b11, 4'b1111, {sp_i, 2'b00} - 32'd4, 32'b0};
  assign zero_load  = {2'b10, zero_store.be, zero_store.addr, 32'b0};
  assign scrubbed   = core_req_i.we ? last_q == zero_store :
                                      before_last_q == zero_store && last_q == zero_load;

  // A proof takes this from Ibex, and a simulation checks it.
  RequestHolds: assume property (@(posedge clk_i) disable iff (!rst_ni)
    !(state_q inside {ReadZero, Drain, Pass}) || asked == asked_q);

  SecureAccessFollowsScrub: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !(secure_i && granted && core_rsp_o.gnt) || scrubbed);

  // These two make the one above inductive.
  ZeroIsStoredFirst: assert property (@(posedge clk_i) disable iff (!rst_ni)
    state_q != ReadZero || (!core_req_i.we && last_q == zero_store));

  ScrubIsComplete: assert property (@(posedge clk_i) disable iff (!rst_ni)
    !(state_q inside {Drain, Pass}) || scrubbed);
`endif

endmodule
