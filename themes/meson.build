themes = custom_target('themes.c', output: 'themes.c',
  command: [embed, 'embedded_themes', '@INPUT@'],
  input: files('default.theme', 'light.theme', 'midnight.theme', 'aero.theme', 'ember.theme',
               'high-contrast.theme', 'colour-blind.theme', 'monochrome.theme'))
