<abi-corpus version='2.1' soname='libpmuscope.so.0'>
  <elf-function-symbols>
    <elf-symbol name='pmuscope_clock_apply' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_close' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_counter' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_error' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_open' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_to_counter' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_to_time' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_clock_update' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_count_between' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_close' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_name' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_open' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_read' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_read_was_direct' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_counters_size' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_error_code' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_error_free' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_error_message' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_error_remedy' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_gpu_close' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_gpu_figure_at' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_gpu_note_at' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_gpu_open' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_gpu_read' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_create' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_decode' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_destroy' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_field_name' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_get' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_get_unchecked' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_ibs_source_name' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_mark_begin' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_mark_end' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_mark_instant' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_mark_value' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='pmuscope_version' version='PMUSCOPE_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='../src/base/error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='a110ec46' const='yes' id='42b9b9ab'/>
    <pointer-type-def type-id='42b9b9ab' size-in-bits='64' id='8b5f0613'/>
    <pointer-type-def type-id='a110ec46' size-in-bits='64' id='e3a9c0bc'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='pmuscope_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='a110ec46'/>
    <function-decl name='pmuscope_error_code' mangled-name='pmuscope_error_code' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_error_code@@PMUSCOPE_0.1'>
      <parameter type-id='8b5f0613' name='error'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='pmuscope_error_message' mangled-name='pmuscope_error_message' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_error_message@@PMUSCOPE_0.1'>
      <parameter type-id='8b5f0613' name='error'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='pmuscope_error_remedy' mangled-name='pmuscope_error_remedy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_error_remedy@@PMUSCOPE_0.1'>
      <parameter type-id='8b5f0613' name='error'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='pmuscope_error_free' mangled-name='pmuscope_error_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_error_free@@PMUSCOPE_0.1'>
      <parameter type-id='e3a9c0bc' name='error'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/base/version.c' language='LANG_C11'>
    <function-decl name='pmuscope_version' mangled-name='pmuscope_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_version@@PMUSCOPE_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/clock/clock.c' language='LANG_C11'>
    <class-decl name='perf_event_attr' size-in-bits='1024' is-struct='yes' visibility='default' id='e57536d9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='config' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='' type-id='ac5ab595' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='sample_type' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='read_format' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='disabled' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='321'>
        <var-decl name='inherit' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='322'>
        <var-decl name='pinned' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='323'>
        <var-decl name='exclusive' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='324'>
        <var-decl name='exclude_user' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='325'>
        <var-decl name='exclude_kernel' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='326'>
        <var-decl name='exclude_hv' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='327'>
        <var-decl name='exclude_idle' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='328'>
        <var-decl name='mmap' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='329'>
        <var-decl name='comm' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='330'>
        <var-decl name='freq' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='331'>
        <var-decl name='inherit_stat' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='332'>
        <var-decl name='enable_on_exec' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='333'>
        <var-decl name='task' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='334'>
        <var-decl name='watermark' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='335'>
        <var-decl name='precise_ip' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='337'>
        <var-decl name='mmap_data' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='338'>
        <var-decl name='sample_id_all' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='339'>
        <var-decl name='exclude_host' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='340'>
        <var-decl name='exclude_guest' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='341'>
        <var-decl name='exclude_callchain_kernel' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='342'>
        <var-decl name='exclude_callchain_user' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='343'>
        <var-decl name='mmap2' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='344'>
        <var-decl name='comm_exec' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='345'>
        <var-decl name='use_clockid' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='346'>
        <var-decl name='context_switch' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='347'>
        <var-decl name='write_backward' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='348'>
        <var-decl name='namespaces' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='349'>
        <var-decl name='ksymbol' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='350'>
        <var-decl name='bpf_event' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='351'>
        <var-decl name='aux_output' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='cgroup' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='353'>
        <var-decl name='text_poke' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='354'>
        <var-decl name='build_id' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='355'>
        <var-decl name='inherit_thread' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='356'>
        <var-decl name='remove_on_exec' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='357'>
        <var-decl name='sigtrap' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='358'>
        <var-decl name='__reserved_1' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='' type-id='ac5ab596' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='bp_type' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='' type-id='ac5ab597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='' type-id='ac5ab598' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='branch_sample_type' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='sample_regs_user' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='sample_stack_user' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='clockid' type-id='3158a266' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='sample_regs_intr' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='aux_watermark' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='864'>
        <var-decl name='sample_max_stack' type-id='d315442e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='880'>
        <var-decl name='__reserved_2' type-id='d315442e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='aux_sample_size' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='__reserved_3' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='sig_data' type-id='d3130597' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__s32' type-id='95e97e5e' id='3158a266'/>
    <typedef-decl name='__u16' type-id='f0981eeb' id='d315442e'/>
    <typedef-decl name='__u32' type-id='f0981eec' id='3f1a6b60'/>
    <typedef-decl name='__u64' type-id='f0981eed' id='d3130597'/>
    <typedef-decl name='__uint64_t' type-id='f0981eee' id='8910171f'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <union-decl name='__anonymous_union__1' size-in-bits='32' is-anonymous='yes' visibility='default' id='ac5ab596'>
      <data-member access='public'>
        <var-decl name='wakeup_events' type-id='3f1a6b60' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='wakeup_watermark' type-id='3f1a6b60' visibility='default'/>
      </data-member>
    </union-decl>
    <union-decl name='__anonymous_union__2' size-in-bits='64' is-anonymous='yes' visibility='default' id='ac5ab597'>
      <data-member access='public'>
        <var-decl name='bp_addr' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='kprobe_func' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='uprobe_path' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='config1' type-id='d3130597' visibility='default'/>
      </data-member>
    </union-decl>
    <union-decl name='__anonymous_union__3' size-in-bits='64' is-anonymous='yes' visibility='default' id='ac5ab598'>
      <data-member access='public'>
        <var-decl name='bp_len' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='kprobe_addr' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='probe_offset' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='config2' type-id='d3130597' visibility='default'/>
      </data-member>
    </union-decl>
    <union-decl name='__anonymous_union__' size-in-bits='64' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='sample_period' type-id='d3130597' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='sample_freq' type-id='d3130597' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eee'/>
    <type-decl name='unsigned long long int' size-in-bits='64' id='f0981eed'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eeb'/>
    <qualified-type-def type-id='725abf36' const='yes' id='0dff2927'/>
    <pointer-type-def type-id='0dff2927' size-in-bits='64' id='15ad9f77'/>
    <pointer-type-def type-id='e57536d9' size-in-bits='64' id='20862e61'/>
    <pointer-type-def type-id='725abf36' size-in-bits='64' id='85c33eec'/>
    <pointer-type-def type-id='85c33eec' size-in-bits='64' id='585bd1b2'/>
    <class-decl name='pmuscope_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='a110ec47'/>
    <class-decl name='pmuscope_clock' is-struct='yes' visibility='default' is-declaration-only='yes' id='725abf36'/>
    <function-decl name='pmuscope_clock_counter' mangled-name='pmuscope_clock_counter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_counter@@PMUSCOPE_0.1'>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='pmuscope_clock_open' mangled-name='pmuscope_clock_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_open@@PMUSCOPE_0.1'>
      <parameter type-id='95e97e5e' name='id'/>
      <parameter type-id='585bd1b2' name='clock'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_clock_close' mangled-name='pmuscope_clock_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_close@@PMUSCOPE_0.1'>
      <parameter type-id='85c33eec' name='clock'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_clock_apply' mangled-name='pmuscope_clock_apply' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_apply@@PMUSCOPE_0.1'>
      <parameter type-id='15ad9f77' name='clock'/>
      <parameter type-id='20862e61' name='attr'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_clock_update' mangled-name='pmuscope_clock_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_update@@PMUSCOPE_0.1'>
      <parameter type-id='85c33eec' name='clock'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_clock_to_time' mangled-name='pmuscope_clock_to_time' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_to_time@@PMUSCOPE_0.1'>
      <parameter type-id='15ad9f77' name='clock'/>
      <parameter type-id='9c313c2d' name='counter'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='pmuscope_clock_to_counter' mangled-name='pmuscope_clock_to_counter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_to_counter@@PMUSCOPE_0.1'>
      <parameter type-id='15ad9f77' name='clock'/>
      <parameter type-id='9c313c2d' name='time'/>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='pmuscope_clock_error' mangled-name='pmuscope_clock_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_clock_error@@PMUSCOPE_0.1'>
      <parameter type-id='15ad9f77' name='clock'/>
      <parameter type-id='9c313c2d' name='counter'/>
      <return type-id='9c313c2d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/clock/mark.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <function-decl name='pmuscope_mark_begin' mangled-name='pmuscope_mark_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_mark_begin@@PMUSCOPE_0.1'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_mark_end' mangled-name='pmuscope_mark_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_mark_end@@PMUSCOPE_0.1'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_mark_instant' mangled-name='pmuscope_mark_instant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_mark_instant@@PMUSCOPE_0.1'>
      <parameter type-id='80f4b756' name='name'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_mark_value' mangled-name='pmuscope_mark_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_mark_value@@PMUSCOPE_0.1'>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='a0eb0f08' name='value'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/gpu/figures.c' language='LANG_C11'>
    <class-decl name='pmuscope_gpu_figure' size-in-bits='576' is-struct='yes' visibility='default' id='373a3fb3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='scope' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='part' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pid' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='value' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='at_least' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='detail' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='pmuscope_gpu_options' size-in-bits='256' is-struct='yes' visibility='default' id='1bea1097'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sysfs' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='proc' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='use_pmu' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <qualified-type-def type-id='373a3fb3' const='yes' id='d4d5b004'/>
    <pointer-type-def type-id='d4d5b004' size-in-bits='64' id='3a64586a'/>
    <qualified-type-def type-id='d020b1e3' const='yes' id='3c25c57a'/>
    <pointer-type-def type-id='3c25c57a' size-in-bits='64' id='ff759cf0'/>
    <qualified-type-def type-id='1bea1097' const='yes' id='c9afbf3a'/>
    <pointer-type-def type-id='c9afbf3a' size-in-bits='64' id='8fa9c630'/>
    <pointer-type-def type-id='d020b1e3' size-in-bits='64' id='32a1aeb3'/>
    <pointer-type-def type-id='32a1aeb3' size-in-bits='64' id='4d85dadb'/>
    <class-decl name='pmuscope_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='a110ec48'/>
    <class-decl name='pmuscope_gpu_monitor' is-struct='yes' visibility='default' is-declaration-only='yes' id='d020b1e3'/>
    <function-decl name='pmuscope_gpu_open' mangled-name='pmuscope_gpu_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_gpu_open@@PMUSCOPE_0.1'>
      <parameter type-id='8fa9c630' name='given'/>
      <parameter type-id='4d85dadb' name='opened'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_gpu_close' mangled-name='pmuscope_gpu_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_gpu_close@@PMUSCOPE_0.1'>
      <parameter type-id='32a1aeb3' name='monitor'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_gpu_read' mangled-name='pmuscope_gpu_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_gpu_read@@PMUSCOPE_0.1'>
      <parameter type-id='32a1aeb3' name='monitor'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_gpu_figure_at' mangled-name='pmuscope_gpu_figure_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_gpu_figure_at@@PMUSCOPE_0.1'>
      <parameter type-id='ff759cf0' name='monitor'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='3a64586a'/>
    </function-decl>
    <function-decl name='pmuscope_gpu_note_at' mangled-name='pmuscope_gpu_note_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_gpu_note_at@@PMUSCOPE_0.1'>
      <parameter type-id='ff759cf0' name='monitor'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/ibs/describe.c' language='LANG_C11'>
    <enum-decl name='pmuscope_ibs_field' id='44da362e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PMUSCOPE_IBS_CAPABILITIES' value='0'/>
      <enumerator name='PMUSCOPE_IBS_PERIOD' value='1'/>
      <enumerator name='PMUSCOPE_IBS_COUNT' value='2'/>
      <enumerator name='PMUSCOPE_IBS_ENABLED' value='3'/>
      <enumerator name='PMUSCOPE_IBS_VALID' value='4'/>
      <enumerator name='PMUSCOPE_IBS_L3_MISS_ONLY' value='5'/>
      <enumerator name='PMUSCOPE_IBS_IP' value='6'/>
      <enumerator name='PMUSCOPE_IBS_PHYSICAL_ADDRESS' value='7'/>
      <enumerator name='PMUSCOPE_IBS_L2_MISS' value='8'/>
      <enumerator name='PMUSCOPE_IBS_TLB' value='9'/>
      <enumerator name='PMUSCOPE_IBS_L1_TLB_MISS' value='10'/>
      <enumerator name='PMUSCOPE_IBS_L2_TLB_MISS' value='11'/>
      <enumerator name='PMUSCOPE_IBS_TLB_REFILL_LATENCY' value='12'/>
      <enumerator name='PMUSCOPE_IBS_PAGE_SIZE' value='13'/>
      <enumerator name='PMUSCOPE_IBS_COUNTS_OPS' value='14'/>
      <enumerator name='PMUSCOPE_IBS_LATENCY_THRESHOLD' value='15'/>
      <enumerator name='PMUSCOPE_IBS_TAG_TO_RETIRE' value='16'/>
      <enumerator name='PMUSCOPE_IBS_COMPLETION_TO_RETIRE' value='17'/>
      <enumerator name='PMUSCOPE_IBS_IP_INVALID' value='18'/>
      <enumerator name='PMUSCOPE_IBS_MICROCODE' value='19'/>
      <enumerator name='PMUSCOPE_IBS_BRANCH' value='20'/>
      <enumerator name='PMUSCOPE_IBS_LOAD' value='21'/>
      <enumerator name='PMUSCOPE_IBS_STORE' value='22'/>
      <enumerator name='PMUSCOPE_IBS_TAKEN' value='23'/>
      <enumerator name='PMUSCOPE_IBS_MISPREDICTED' value='24'/>
      <enumerator name='PMUSCOPE_IBS_RETURN' value='25'/>
      <enumerator name='PMUSCOPE_IBS_FUSED' value='26'/>
      <enumerator name='PMUSCOPE_IBS_BRANCH_TARGET' value='27'/>
      <enumerator name='PMUSCOPE_IBS_DATA_ADDRESS' value='28'/>
      <enumerator name='PMUSCOPE_IBS_WIDTH' value='29'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE' value='30'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_CODE' value='31'/>
      <enumerator name='PMUSCOPE_IBS_REMOTE_NODE' value='32'/>
      <enumerator name='PMUSCOPE_IBS_REMOTE_SOCKET' value='33'/>
      <enumerator name='PMUSCOPE_IBS_MODIFIED' value='34'/>
      <enumerator name='PMUSCOPE_IBS_L1_MISS' value='35'/>
      <enumerator name='PMUSCOPE_IBS_MISS_LATENCY' value='36'/>
      <enumerator name='PMUSCOPE_IBS_MISS_IN_FLIGHT' value='37'/>
      <enumerator name='PMUSCOPE_IBS_OPEN_REQUESTS' value='38'/>
      <enumerator name='PMUSCOPE_IBS_MISALIGNED' value='39'/>
      <enumerator name='PMUSCOPE_IBS_LOCKED' value='40'/>
      <enumerator name='PMUSCOPE_IBS_UNCACHEABLE' value='41'/>
      <enumerator name='PMUSCOPE_IBS_WRITE_COMBINING' value='42'/>
      <enumerator name='PMUSCOPE_IBS_STREAMING' value='43'/>
      <enumerator name='PMUSCOPE_IBS_PREFETCH' value='44'/>
      <enumerator name='PMUSCOPE_IBS_RANDOMIZED' value='45'/>
      <enumerator name='PMUSCOPE_IBS_COMPLETED' value='46'/>
      <enumerator name='PMUSCOPE_IBS_FETCH_LATENCY' value='47'/>
      <enumerator name='PMUSCOPE_IBS_ICACHE_MISS' value='48'/>
      <enumerator name='PMUSCOPE_IBS_OP_CACHE_MISS' value='49'/>
      <enumerator name='PMUSCOPE_IBS_L3_MISS' value='50'/>
    </enum-decl>
    <enum-decl name='pmuscope_ibs_source' id='149ad8e7'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_L1' value='0'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_LFB' value='1'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_L2' value='2'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_L3' value='3'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_PEER_CACHE' value='4'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_REMOTE_CACHE' value='5'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_DRAM' value='6'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_PMEM' value='7'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_CXL' value='8'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_PEER_AGENT' value='9'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_IO' value='10'/>
      <enumerator name='PMUSCOPE_IBS_SOURCE_UNCACHED' value='11'/>
    </enum-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <function-decl name='pmuscope_ibs_field_name' mangled-name='pmuscope_ibs_field_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_field_name@@PMUSCOPE_0.1'>
      <parameter type-id='44da362e' name='field'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='pmuscope_ibs_source_name' mangled-name='pmuscope_ibs_source_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_source_name@@PMUSCOPE_0.1'>
      <parameter type-id='149ad8e7' name='source'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/ibs/public.c' language='LANG_C11'>
    <enum-decl name='pmuscope_ibs_kind' id='dcddd63c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='PMUSCOPE_IBS_OP' value='0'/>
      <enumerator name='PMUSCOPE_IBS_FETCH' value='1'/>
    </enum-decl>
    <qualified-type-def type-id='c7f638e8' const='yes' id='c53d1a85'/>
    <pointer-type-def type-id='c53d1a85' size-in-bits='64' id='2e31017d'/>
    <pointer-type-def type-id='c7f638e8' size-in-bits='64' id='c608d81e'/>
    <pointer-type-def type-id='c608d81e' size-in-bits='64' id='f3ec59dc'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='pmuscope_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='a110ec49'/>
    <class-decl name='pmuscope_ibs' is-struct='yes' visibility='default' is-declaration-only='yes' id='c7f638e8'/>
    <function-decl name='pmuscope_ibs_create' mangled-name='pmuscope_ibs_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_create@@PMUSCOPE_0.1'>
      <parameter type-id='f0981eec' name='family'/>
      <parameter type-id='f0981eec' name='model'/>
      <parameter type-id='f3ec59dc' name='ibs'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_ibs_destroy' mangled-name='pmuscope_ibs_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_destroy@@PMUSCOPE_0.1'>
      <parameter type-id='c608d81e' name='ibs'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_ibs_decode' mangled-name='pmuscope_ibs_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_decode@@PMUSCOPE_0.1'>
      <parameter type-id='c608d81e' name='ibs'/>
      <parameter type-id='dcddd63c' name='kind'/>
      <parameter type-id='eaa32e2f' name='payload'/>
      <parameter type-id='b59d7dce' name='size'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_ibs_get' mangled-name='pmuscope_ibs_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_get@@PMUSCOPE_0.1'>
      <parameter type-id='2e31017d' name='ibs'/>
      <parameter type-id='44da362e' name='field'/>
      <parameter type-id='5d6479ae' name='value'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='pmuscope_ibs_get_unchecked' mangled-name='pmuscope_ibs_get_unchecked' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_ibs_get_unchecked@@PMUSCOPE_0.1'>
      <parameter type-id='2e31017d' name='ibs'/>
      <parameter type-id='44da362e' name='field'/>
      <parameter type-id='5d6479ae' name='value'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../src/count/count.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <class-decl name='pmuscope_count' size-in-bits='256' is-struct='yes' visibility='default' id='13c8ad8f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='value' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='enabled_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='running_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='source' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='size_t' type-id='f0981eee' id='b59d7dce'/>
    <qualified-type-def type-id='13c8ad8f' const='yes' id='fcb91762'/>
    <pointer-type-def type-id='fcb91762' size-in-bits='64' id='1f5fa658'/>
    <qualified-type-def type-id='90259495' const='yes' id='95b7dcd2'/>
    <pointer-type-def type-id='95b7dcd2' size-in-bits='64' id='a870da68'/>
    <pointer-type-def type-id='13c8ad8f' size-in-bits='64' id='f1eb1bc7'/>
    <pointer-type-def type-id='90259495' size-in-bits='64' id='4bdb5dc5'/>
    <pointer-type-def type-id='4bdb5dc5' size-in-bits='64' id='5954df3d'/>
    <class-decl name='pmuscope_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='a110ec4a'/>
    <class-decl name='pmuscope_counters' is-struct='yes' visibility='default' is-declaration-only='yes' id='90259495'/>
    <function-decl name='pmuscope_counters_open' mangled-name='pmuscope_counters_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_open@@PMUSCOPE_0.1'>
      <parameter type-id='80f4b756' name='events'/>
      <parameter type-id='5954df3d' name='result'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_counters_close' mangled-name='pmuscope_counters_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_close@@PMUSCOPE_0.1'>
      <parameter type-id='4bdb5dc5' name='counters'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='pmuscope_counters_size' mangled-name='pmuscope_counters_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_size@@PMUSCOPE_0.1'>
      <parameter type-id='a870da68' name='counters'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='pmuscope_counters_name' mangled-name='pmuscope_counters_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_name@@PMUSCOPE_0.1'>
      <parameter type-id='a870da68' name='counters'/>
      <parameter type-id='b59d7dce' name='index'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='pmuscope_counters_read' mangled-name='pmuscope_counters_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_read@@PMUSCOPE_0.1'>
      <parameter type-id='4bdb5dc5' name='counters'/>
      <parameter type-id='f1eb1bc7' name='counts'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <return type-id='e3a9c0bc'/>
    </function-decl>
    <function-decl name='pmuscope_counters_read_was_direct' mangled-name='pmuscope_counters_read_was_direct' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_counters_read_was_direct@@PMUSCOPE_0.1'>
      <parameter type-id='4bdb5dc5' name='counters'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='pmuscope_count_between' mangled-name='pmuscope_count_between' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='pmuscope_count_between@@PMUSCOPE_0.1'>
      <parameter type-id='1f5fa658' name='before'/>
      <parameter type-id='1f5fa658' name='after'/>
      <return type-id='a0eb0f08'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
