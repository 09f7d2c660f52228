require ["fileinto", "mailbox"];

if header :is "X-Phishd-Verdict" "phish" {
  fileinto :create "Junk";
  stop;
}
