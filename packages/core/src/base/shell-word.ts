/** A word as a POSIX shell must be given it, for a command that the user is to copy. zsh expands a leading `=`. */
export const shellWord = (word: string): string =>
  /^(?!=)[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
