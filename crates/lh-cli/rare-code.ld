/* Most of a run's memory is the binary's own code, which the kernel maps 64 KB at a time. So the code that a
   plain run does not execute goes apart from the rest. A wrong or missing name here costs only memory. */
SECTIONS {
  .text.rare : {
    /* These only bear the names below, or every run needs them. The first match counts. */
    *(.text.*drop_in_place* .text.*raw_vec* .text.*lh_project7desktop6screen*)
    /* The network, MCP and the workbench. */
    *(.text.*rmcp* .text.*rustls* .text.*webpki* .text.*4ring* .text.ring_core* .text.*reqwest* .text.*hyper*)
    *(.text.*axum* .text.*tower* .text.*matchit* .text.*4http* .text.*http..* .text.*http_body* .text.*3url*)
    *(.text.*url..* .text.*idna* .text.*futures_util* .text.*lh_web* .text.*lh_harness*workbench*)
    /* What reads their messages. */
    *(.text.*serde_with* .text.*ContentRefDeserializer* .text.*FlatMapDeserializer*)
    /* Agents that are no plain command, the desktop, and probes. */
    *(.text.*lh_adapters3api* .text.*lh_adapters..api* .text.*lh_adapters3acp* .text.*lh_adapters..acp*)
    *(.text.*lh_adapters3mcp* .text.*agent_client_protocol* .text.*lh_computer* .text.*x11rb* .text.*3png*)
    *(.text.*lh_project7desktop* .text.*lh_project..desktop* .text.*lh_audit6probes* .text.*quick_xml* .text.*sqlite*)
    /* Other commands. */
    *(.text.*lh_project5batch* .text.*lh_project..batch* .text.*lh_project6export* .text.*lh_project*doctor*)
    *(.text.*lh_project*verify* .text.*lh_harness8commands* .text.*clap_complete* .text.*clap_builder6output*)
    /* Rollbacks, checkouts, branches, patterns and backtraces. */
    *(.text.*checkpoint5whole* .text.*checkpoint5merge* .text.*checkpoint5apply* .text.*checkpoint4plan*)
    *(.text.*lh_sandbox8checkout* .text.*lh_store3git8checkout* .text.*lh_store3git6branch* .text.*lh_store4runs2gc*)
    *(.text.*regex_* .text.*aho_corasick* .text.*gimli* .text.*addr2line* .text.*backtrace_rs*)
  }
} INSERT AFTER .text;
