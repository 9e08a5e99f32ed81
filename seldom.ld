/* Linux maps a program 64 KiB at a time, so code that never runs is resident if it lies beside code that does.
   This moves what an operator seldom needs apart, one feature to a line. A name that no longer matches does no harm. */
SECTIONS {
  .text.seldom : {
    *(.text.*schemars* .text.*json_schema* .text.*fleet_resources*crds* .text.*apiextensions* .text.*kube_core*schema*)
    *(.text.*gnmic_fleet*commands* .text.*clap_complete* .text.*clap_builder*help* .text.*clap_builder*usage* .text.*clap_builder*error*)
    *(.text.*serde_saphyr* .text.*granit_parser* .text.*annotate_snippets* .text.*encoding_rs*)
    *(.text.*ngrok* .text.*muxado* .text.*bore_cli* .text.*fleet_endpoint*)
    *(.text.*fleet_relay* .text.*tonic* .text.*prost* .text._ZN2h2* .text.*$h2..* .text.*hyper*2h2* .text.*hyper*..h2..*)
    *(.text.*fleet_cross* .text.*gtmpl*)
    *(.text.*jsonpath_rust* .text.*4pest*)
    *(.text.*regex* .text.*aho_corasick*)
    *(.text.*rustls*server* .text.*rustls*tls12* .text.*rustls*quic* .text.*rustls*3ech* .text.*webpki*crl*)
    *(.text.*fleet_discovery*webhook* .text.*kube_client*auth* .text.*hyper_util*socks* .text.*idna* .text.*icu_*)
    *(.text.*expecting* .text.*invalid_type* .text.*to_string_tree* .text.*tracing_subscriber*json* .text.*tracing_serde*)
    *(.text.*fleet_cluster*certificates* .text.*rcgen* .text.*x509_parser* .text.*asn1_rs* .text.*yasna*)
    *(.text.*gimli* .text.*addr2line* .text.*rustc_demangle* .text.*backtrace*)
    *(.text.*k8s_openapi*api..core* .text.*k8s_openapi*api..networking*)
    *(.text.*core..fmt..Debug* .text.*3fmt5Debug*)
    *(.text.*5slice4sort*)
    *(.text.unlikely.*)
  }
} INSERT AFTER .text;
