"""The robust probing model: what each net of any netlist can show under any gate delays."""
