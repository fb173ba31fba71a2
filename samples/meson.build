samples = custom_target('samples.c', input: 'h100.jsonl', output: 'samples.c',
  command: [embed, 'embedded_samples', '@INPUT@'])
