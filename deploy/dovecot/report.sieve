require ["copy", "environment", "imapsieve", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# Without the header, phishd never scored the message.
if not exists "X-Phishd-Report" {
  stop;
}
if environment :matches "imap.user" "*" {
  set "user" "${1}";
}

if environment :is "vnd.dovecot.mailbox-to" "Junk" {
  # Unwanted, but not always phishing.
  pipe :copy "phishd-report" ["spam", "${user}"];
} elsif allof (
  environment :is "vnd.dovecot.mailbox-from" "Junk",
  # Any other folder could be the bin, whose name differs by mail program and language.
  environment :is "vnd.dovecot.mailbox-to" "INBOX"
) {
  pipe :copy "phishd-report" ["ham", "${user}"];
}
