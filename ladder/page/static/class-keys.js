// Which key gives each class.

const DIGITS = [..."1234567890"];
// The letters that are no command.
const LETTERS = [..."abcehijklnopqtvwxyz"];

// Gives a map from names to keys. A digit is the key of the class of that name; and where classes
// are numbers, it is never the key of another.
export function classKeys(names) {
  const hasNumbers = names.some((name) => /^[-+]?[\d.,]+$/.test(name));
  const free = hasNumbers ? [...LETTERS] : [...DIGITS, ...LETTERS];
  return new Map(names.map((name) => [name, DIGITS.includes(name) ? name : free.shift()]));
}
