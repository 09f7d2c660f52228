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
  # Emptying Junk says nothing about the mail in it. Mail programs have many names for the bin.
  not environment :matches "vnd.dovecot.mailbox-to"
    ["Trash", "Trash?*", "INBOX?Trash", "Deleted*", "Bin", "Junk?*", "Spam"]
) {
  pipe :copy "phishd-report" ["ham", "${user}"];
}
